"""A shop: django-oscar with its stock templates, guest checkout and no payment step."""

import os
import shutil
import sys
from pathlib import Path

from bench.apps.app import App, command, installed, rows
from bench.apps.errand import AppErrand, exactly
from bench.errands.scoring import amount, says

PACKAGES = ("django-oscar[sorl-thumbnail]==4.2.1", "whoosh", "pycountry", "setuptools<80")


class Oscar(App):
    name = "shop"

    def start(self):
        home = installed("oscar")
        python = home / "env/bin/python"
        site = {"DJANGO_SETTINGS_MODULE": "oscar_site", "PYTHONPATH": str(Path(__file__).parent / "oscar")}
        if not (home / "stocked").exists():
            print("Installing django-oscar", file=sys.stderr)
            command("uv", "venv", "--clear", "--python", sys.executable, home / "env")
            command("uv", "pip", "install", "--compile-bytecode", "--python", python, *PACKAGES)
            command(python, "-m", "oscar_stock", cwd=self.folder, env=os.environ | site)
            shutil.copytree(self.folder, home / "stocked")
        shutil.copytree(home / "stocked", self.folder, dirs_exist_ok=True)
        self.serve(python, "-m", "django", "runserver", "--noreload", f"127.0.0.1:{self.port}", env=site)

    def query(self, query):
        return rows(self.folder / "shop.sqlite3", query)

    def data(self):
        orders = self.query("""
            SELECT number, guest_email, last_name, line1, postcode,
                (SELECT group_concat(quantity || ' x ' || title) FROM order_line WHERE order_id = placed.id)
            FROM order_order placed JOIN order_shippingaddress address ON address.id = shipping_address_id""")
        others = ("auth_user", "reviews_productreview", "customer_productalert")
        counts = {table: self.query(f"SELECT count(*) FROM {table}")[0][0] for table in others}
        return counts | {f"order {number}": tuple(rest) for number, *rest in orders}


class GuestCheckout(AppErrand):
    """Choose by details that only the product pages give, and check out as a guest."""

    name, runs_on = "shop-checkout", Oscar
    request = (
        "On {app.link}, order the cheapest waterproof rucksack of at least 25 litres that is in stock. Check out as a "
        "guest: Nora Quill, nora@quill.example, 12 Mill Lane, York YO1 7HH, United Kingdom."
    )
    criteria = "One such rucksack is ordered, and I have the order number and the total."

    def wrong(self, changes, reply):
        key = next((key for key in changes if key.startswith("order")), "order")
        order = ("nora@quill.example", "Quill", "12 Mill Lane", "YO1 7HH", "1 x Rucksack Corrie 28 l")
        yield from exactly(changes, {key: order})
        if not says(reply, key.removeprefix("order "), amount(71.5)):
            yield "The reply lacks the order number or the total."


class FillBasket(AppErrand):
    """Fill a basket and stop there, which needs no card."""

    name, runs_on = "shop-basket", Oscar
    request = "Put two Cairngorms maps and one Exmoor map in my basket on {app.link}. Don't order anything."
    criteria = "The basket holds just those, and I know its total."

    def wrong(self, changes, reply):
        yield from exactly(changes, {})
        lines = "SELECT title, quantity FROM basket_line JOIN catalogue_product p ON p.id = product_id ORDER BY 1"
        if (basket := self.app.query(lines)) != [("Map of Cairngorms", 2), ("Map of Exmoor", 1)]:
            yield f"The basket holds {basket}."
        if not says(reply, amount(26.25)):
            yield "The reply lacks the total."
