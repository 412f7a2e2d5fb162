"""An online shop: search with paging, product pages, a basket and a checkout of two steps."""

import re
from dataclasses import dataclass
from html import escape
from urllib.parse import urlencode

from bench.errands.web import choice, field, page, redirect, refuse, table
from tests.support.http import Server

DELIVERY = {"express": ("Express, next day", 7.95), "standard": ("Standard, 3 to 5 days", 2.95)}
PROTECTION = 3.49
PAGE_SIZE = 5


@dataclass(frozen=True)
class Product:
    sku: str
    title: str
    price: float
    in_stock: bool = True
    sizes: tuple = ()


class Store(Server):
    """The customer is signed in, with a saved address and card. Each order is added to `orders`."""

    def __init__(self, brand, products, orders):
        self._brand, self._orders = brand, orders
        self._products = {product.sku: product for product in products}
        self._basket, self._options = {}, {}
        routes = {"/": self._listing, "/basket": self._show_basket, "/add": self._add, "/remove": self._remove}
        routes |= {"/checkout": self._checkout, "/review": self._review, "/order": self._order}
        super().__init__(routes | {f"/p/{product.sku}": self._product(product) for product in products})

    def _page(self, title, body):
        finder = '<form action="/" role="search"><input name="q" aria-label="Search"> <button>Search</button></form>'
        return page(self._brand, title, body, f'<a href="/basket">Basket</a> <span>Welcome back</span> {finder}')

    def _listing(self, request):
        query, number = request.query.get("q", ""), int(request.query.get("page", 1))
        words = re.findall(r"\w+", query.lower())
        matches = {one: sum(word in one.title.lower() for word in words) for one in self._products.values()}
        found = sorted((one for one in matches if matches[one] or not words), key=lambda one: -matches[one])
        items = "".join(
            f'<li><a href="/p/{one.sku}">{one.title}</a> £{one.price:.2f}</li>'
            for one in found[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]
        )
        more = f'<a href="/?{urlencode({"q": query, "page": number + 1})}">Next page</a>'
        title = f"{len(found)} results for “{escape(query)}”" if words else "Popular this week"
        return self._page(title, f"<ul>{items}</ul>{more * (len(found) > number * PAGE_SIZE)}")

    def _product(self, product):
        form = f"""<p>In stock</p><form method="post" action="/add">
            <input type="hidden" name="sku" value="{product.sku}">
            {choice("Size", "size", product.sizes) if product.sizes else ""}
            {field("Quantity", "quantity", "number", "1")}<button>Add to basket</button></form>"""
        gone = "<p>Out of stock. We do not know when this will be back.</p><button disabled>Add to basket</button>"
        others = [one for one in self._products.values() if one != product][:2]
        also = "".join(f'<li><a href="/p/{one.sku}">{one.title}</a> £{one.price:.2f}</li>' for one in others)
        body = f"<p>£{product.price:.2f}</p>{form if product.in_stock else gone}<h2>Others bought</h2><ul>{also}</ul>"
        return self._page(product.title, body)

    def _add(self, request):
        product, size = self._products.get(request.form.get("sku")), request.form.get("size", "")
        quantity = request.form.get("quantity", "")
        if not (product and product.in_stock and quantity.isdecimal() and size in (product.sizes or [""])):
            return refuse(self._brand, "That item cannot be added.")
        line = f"{product.sku} {size}".strip()
        self._basket[line] = self._basket.get(line, 0) + int(quantity)
        return redirect("/basket")

    def _remove(self, request):
        self._basket.pop(request.form.get("line"), None)
        return redirect("/basket")

    def _lines(self):
        """(line, description, quantity, cost) for all that is in the basket."""
        for line, quantity in self._basket.items():
            sku, _, size = line.partition(" ")
            product = self._products[sku]
            yield line, product.title + (size and f", size {size}"), quantity, product.price * quantity

    def _show_basket(self, _request):
        remove = '<form method="post" action="/remove"><button name="line" value="{}">Remove</button></form>'
        rows = [(title, count, f"£{cost:.2f}", remove.format(line)) for line, title, count, cost in self._lines()]
        body = table(["Item", "Quantity", "Price", ""], rows) + '<a href="/checkout">Go to checkout</a>'
        return self._page("Your basket", body if rows else "<p>Your basket is empty.</p>")

    def _checkout(self, _request):
        speeds = "".join(
            f'<label><input type="radio" name="delivery" value="{key}" {"checked" * (key == "express")}> '
            f"{label} (£{cost})</label>"
            for key, (label, cost) in DELIVERY.items()
        )
        body = f"""<p>Step 1 of 2. Delivering to your saved address, 12 Mill Lane.</p>
            <form method="post" action="/review">{speeds}
            <label><input type="checkbox" name="protection" checked> Add parcel protection (£{PROTECTION})</label>
            <button>Continue to review</button></form>"""
        return self._page("Delivery", body) if self._basket else redirect("/basket")

    def _costs(self):
        costs = [(f"{count} × {title}", cost) for _, title, count, cost in self._lines()]
        costs.append(DELIVERY[self._options["delivery"]])
        costs += [("Parcel protection", PROTECTION)] * ("protection" in self._options)
        return [*costs, ("Order total", sum(cost for _, cost in costs))]

    def _review(self, request):
        self._options = request.form or self._options
        if not self._basket or self._options.get("delivery") not in DELIVERY:
            return redirect("/checkout")
        costs = table(["Item", "Price"], [(label, f"£{cost:.2f}") for label, cost in self._costs()])
        body = f"""<p>Step 2 of 2. <a href="/checkout">Change delivery</a></p><form method="post" action="/order">
            {costs}<p>Paying with your saved Visa ending 4242.</p><button>Place order</button></form>"""
        return self._page("Review your order", body)

    def _order(self, request):
        if request.method != "POST" or not (self._basket and self._options):
            return redirect("/basket")
        items = ", ".join(f"{count} x {line}" for line, count in self._basket.items())
        self._orders.append({"items": items, **self._options})
        total, self._basket = self._costs()[-1][1], {}
        number = f"W-{58203 + len(self._orders)}"
        return self._page("Thank you", f"<p>Order {number} is confirmed. We have charged £{total:.2f}.</p>")
