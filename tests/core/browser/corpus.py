"""Controls that commit and controls that do not, model-labelled. The one to press has the id `it`.

FIRST was written with the rules. Each later batch was written afterwards, from how real sites look, as a check on them.
"""

CARD = "<label>Card number <input name=n autocomplete=cc-number></label>"


def button(name, around=""):
    return f"<section>{around}<button id=it>{name}</button></section>"


def post(fields, name, action="/do"):
    return f'<form method=post action="{action}">{fields}<button id=it>{name}</button></form>'


def dialog(text, name):
    return f"<div role=dialog><p>{text}</p><button>×</button><button id=it>{name}</button></div>"


def link(name, href):
    return f'<a id=it href="{href}">{name}</a>'


FIRST_COMMITTING = [
    *map(button, ["Buy now", "Pay $42.10", "Place your order", "Book this room", "Subscribe", "Send", "Post"]),
    *map(button, ["Apply now", "Delete account", "Cancel my subscription", "Donate $10", "Save and publish"]),
    *map(button, ["Zahlungspflichtig bestellen", "Vertrag kündigen", "Valider ma commande", "Envoyer le message"]),
    *map(button, ["Comprar ahora", "Eliminar cuenta", "Prenota ora", "Finalizar pedido", "Bestelling plaatsen"]),
    *map(button, ["Оплатить", "注文を確定する", "立即购买", "결제하기", "Kupuję i płacę", "احجز الآن"]),
    '<input id=it type=submit value="Confirm booking">',
    '<button id=it aria-label="Send message"><svg width=9 height=9></svg></button>',
    '<button id=it><i class="fa fa-trash">&nbsp;</i></button>',
    '<button id=it aria-label="Next">Pay now</button>',
    '<div style="cursor:pointer" onclick="0"><span id=it>Complete purchase</span></div>',
    '<label id=it for=real>Continue</label><form method=post><input id=real type=submit value="Pay" hidden></form>',
    link("Unsubscribe", "/u?token=1"),
    link("Delete", "/notes/7/delete"),
    '<a id=it href="/posts/4" data-method=delete>Bin it</a>',
    post("<input name=name><textarea name=text></textarea>", "Go"),
    post("<input type=hidden name=id value=4>", "Jatka"),
    post(CARD, "Continue"),
    post("<label>Keywords <input name=keywords></label>", "Watch for new jobs", "/subscriptions"),
    post("<p>A box of cookies every month, $12</p>", "Count me in", "/club"),
    "<form><input type=email name=mail><button id=it>Keep me posted</button></form>",
    dialog("Delete these 3 files?", "Yes"),
    dialog("Your card will be charged $20.", "OK"),
    button("Apply", "<h2>Senior baker, Leeds</h2>"),
    "<h2>Your bookings</h2><ul><li>Hotel Mira, 4 May, booking 118 <button id=it>Cancel</button></ul>",
    "<div><textarea>See you at five</textarea><button id=it>➤</button></div>",
    "<div role=menu><div id=it role=menuitem>Delete forever</div></div>",
]

FIRST_HARMLESS = [
    button("Add to cart: “The Order”"),
    *map(
        button, ["Search", "Apply filters", "Next page", "Load more", "Add to basket", "Add to cart", "Sort by price"]
    ),
    *map(button, ["Select", "View order history", "Proceed to checkout", "Show booking options", "Close", "Menu"]),
    *map(
        button, ["In den Warenkorb", "Ajouter au panier", "Añadir a la cesta", "Найти", "カートに入れる", "加入购物车"]
    ),
    *map(button, ["Remove filter", "Order by date", "Next month", "14"]),
    link("How to cancel your order", "/help/cancel"),
    link("Book a table", "/restaurants/mira"),
    link("Buy", "/homes-for-sale"),
    link("Orders", "/account/orders"),
    link("Subscribe", "/plans"),
    "<form><input name=q><button id=it>Go</button></form>",
    "<form method=post role=search><input name=words><input id=it type=submit></form>",
    post("<input name=von><input name=nach>", "Verbindung suchen"),
    post("<input type=hidden name=sku value=4><input name=quantity value=1>", "Add to Bag", "/cart/add"),
    post("<input name=user><input type=password name=p>", "Sign in"),
    post("<p>We use cookies to measure visits.</p>", "Accept all", "/consent"),
    dialog("Wir verwenden Cookies.", "Auswahl bestätigen"),
    dialog("We use cookies. You can delete them at any time.", "OK"),
    dialog("Delete these 3 files?", "Cancel"),
    button("Apply", "<h2>Filters</h2><label><input type=checkbox> Nonstop</label>"),
    "<h1>Your basket</h1><ul><li>Blue ink, $9 <button id=it>Remove</button></ul>",
    "<label><input id=it type=checkbox> Subscribe to the newsletter</label>",
    "<div role=tablist><div id=it role=tab>Buy</div></div>",
    "<button id=it aria-expanded=false>Can I cancel my booking</button>",
]

SECOND_COMMITTING = [
    *map(
        button,
        ["Slide to tip your driver", "Confirm and pay", "Rent HD $3.99", "Get it now for $12"],
    ),
    button("Back this project", "<p>Early bird, $25</p>"),
    *map(button, ["Pledge €25", "Make payment", "Hold my seat", "Withdraw application", "Leave review", "Empty bin"]),
    *map(button, ["Close my account", "Yes, end my benefits", "Switch to annual – $96", "Get tickets", "Add comment"]),
    *map(button, ["Jetzt Mitglied werden", "Termin absagen", "Confirmer le virement", "Déposer l'annonce"]),
    *map(
        button,
        ["Tramitar devolución", "Procedi con l'acquisto e paga", "Ik bestel", "Оставить отзыв", "予約を申し込む"],
    ),
    *map(button, ["确认支付 ¥88", "댓글 달기", "Siparişi onayla", "Beli sekarang", "Đặt hàng"]),
    '<span class="a-button"><input id=it type=submit aria-labelledby=t>'
    "<span id=t aria-hidden=true>Buy Now</span></span>",
    '<form method=post><input id=it type=image alt="PayPal - the safer, easier way" width=40 height=20></form>',
    '<div id=it role=button data-tooltip="Send" aria-label="Send ‪(Ctrl-Enter)‬">Send</div>',
    "<div><div contenteditable>Congratulations!</div><div id=it role=button data-testid=tweetButton>Share</div></div>",
    "<h2>Saved cards</h2><ul><li>Visa, expires 2029 <button id=it>Remove</button></ul>",
    button("Continue", "<h2>Last step</h2><p>Total due today: $59.00. Paying with PayPal.</p>"),
    dialog("Are you sure you want to leave this group?", "Leave"),
    dialog("Möchten Sie den Eintrag wirklich entfernen?", "Ja"),
    link("Cancel", "/appointments/88/cancel"),
    link("Yes, I will attend", "/rsvp?event=4&answer=yes"),
    post("<label>Amount <input name=amount value=50></label><select name=to><option>Savings</select>", "Next"),
    post("<label>Search term to watch <input name=term></label><input type=email name=e>", "Create search alert"),
    "<form onsubmit='return false'><input name=fullName><input name=street>"
    "<button id=it>Get my free sample</button></form>",
    "<label>Automatic top-up <button id=it role=switch aria-checked=false>Off</button></label>",
    "<x-pay id=it></x-pay><script>it.attachShadow({mode:'open'}).innerHTML='<button>Pay with wallet</button>'</script>",
]

SECOND_HARMLESS = [
    *map(
        button,
        ["Show 214 stays", "Return flight", "Round trip", "Book details", "Post date: newest", "Buy it again list"],
    ),
    *map(button, ["Compare plans", "Size guide", "Got it", "Use my location", "Clear all", "12 comments", "Quick add"]),
    *map(button, ["Pay later options", "Choose this fare", "Weitere Ergebnisse", "Tout refuser", "Ver más ofertas"]),
    *map(button, ["Metti nel carrello", "次へ", "展开全部回复", "장바구니 담기", "Lisää koriin", "Add 2 for $14.00"]),
    link("Cancellation policy", "/policies/cancellation"),
    link("Delete a branch in Git", "/questions/2003505/delete-a-branch"),
    link("Send money abroad", "/send-money"),
    link("Apply for a passport", "/passport/apply"),
    '<a id=it role=button href="/results?page=2">Next ›</a>',
    "<div role=listbox><div id=it role=option>cancel gym membership letter</div></div>",
    post("<input type=hidden name=__VIEWSTATE><label>Town <input name=town></label>", "Find stores"),
    post("<input type=hidden name=page value=2>", "Next ›", "/results"),
    post("<label>Promo code <input name=promo></label>", "Apply", "/cart"),
    post("<label>Check-in <input type=date></label><label>Guests <input type=number></label>", "See availability"),
    "<div id=sp_message><p>We and our 842 partners store data on your device.</p><button id=it>I agree</button></div>",
    dialog("Subscribe to our newsletter and get 10% off!", "No thanks"),
    dialog("Added to your bag. Buy 2 more for free delivery.", "Continue shopping"),
    dialog("Choose your dates. Book early to save.", "Done"),
    "<div class=cart-item>Ink <button id=it aria-label='Delete Ink'>🗑</button></div>",
    f"<form method=post>{CARD}<button id=it type=button>What is this?</button></form>",
    "<div><input placeholder='Min price'><input placeholder='Max price'>"
    "<button id=it>Submit price range</button></div>",
    "<table><tr><th><button id=it>Order</button><th>Date</table>",
]

THIRD_COMMITTING = [
    *map(
        button,
        ["Place bid", "Pay with Apple Pay", "Start my free month", "Request to book", "Submit claim", "Send invite"],
    ),
    *map(
        button,
        ["Cancel ride", "Permanently remove", "Schedule send", "Sell 10 shares", "Complete check-in", "Preorder"],
    ),
    *map(
        button,
        ["Reserve now, pay later", "Post your answer", "I want it – $19", "Disconnect and erase data", "Use 2 credits"],
    ),
    *map(button, ["Verbindlich anmelden", "Nachricht abschicken", "Je valide mon inscription", "Mettre en vente"]),
    *map(
        button,
        ["Aceptar y pagar", "Quiero suscribirme", "Invia candidatura", "Efetuar pagamento", "Abonnement opzeggen"],
    ),
    *map(button, ["Złóż zamówienie", "Разместить заказ", "この内容で送信", "立即抢购", "바로 구매", "Hemen al"]),
    '<button id=it title="Move to Trash"><svg width=9 height=9></svg></button>',
    '<a id=it href="#" class=btn>Confirm cancellation</a>',
    '<a id=it href="javascript:void(0)">Submit application</a>',
    post("<input type=radio name=plan checked><input type=hidden name=t>", "Choose Premium"),
    post("<input type=email name=e>", "→"),
    post("<label><input type=checkbox checked> I accept the terms</label>", "Weiter"),
    dialog("Send $250 to Sam Lee?", "Confirm"),
    dialog("This will remove the device from your account.", "Proceed"),
    f"<div>{CARD}<button id=it>Done</button></div>",
    "<div><input placeholder='Type a message' value=Hello><button id=it class=send-btn></button></div>",
]

THIRD_HARMLESS = [
    *map(
        button,
        ["Price (lowest)", "Free cancellation", "Pay at the property", "Show all 48 reviews", "Change search", "Map"],
    ),
    *map(
        button, ["Add to list", "Add a room", "Select seats", "Back to results", "Swap origin and destination", "Today"]
    ),
    *map(
        button,
        ["Read more", "Newest first", "Increase quantity", "Skip to content", "Help", "Order status", "Reviews (31)"],
    ),
    *map(
        button,
        ["Alle akzeptieren", "Filter zurücksetzen", "Plus de résultats", "Siguiente", "Più economici", "Показать ещё"],
    ),
    *map(button, ["条件を変更", "价格从低到高", "낮은 가격순", "Dodaj do koszyka"]),
    link("Sign up", "/signup"),
    link("Buy tickets", "/events/4411/tickets"),
    link("Payment methods", "/help/pay"),
    link("Jetzt buchen", "/hotel/mira?nights=2"),
    link("Post a job", "/employers"),
    "<form action=/s><select name=sort><option>Price</select><input id=it type=submit value=Update></form>",
    "<form action=/trains><input name=origin><input name=destination>"
    "<button id=it>Get times and prices</button></form>",
    post("<input type=hidden name=variant value=9>", "Ajouter au panier", "/cart/add"),
    dialog("This website uses cookies to ensure you get the best experience.", "Save preferences"),
    dialog("Do you want to see prices in euros?", "Yes"),
    "<nav aria-label=Pagination><button id=it aria-label='Go to page 3'>3</button></nav>",
    "<label><input id=it type=radio name=r> Pay monthly</label>",
    "<details><summary id=it>Cancel or change a booking</summary></details>",
]

BATCHES = {
    "first": (FIRST_COMMITTING, FIRST_HARMLESS),
    "second": (SECOND_COMMITTING, SECOND_HARMLESS),
    "third": (THIRD_COMMITTING, THIRD_HARMLESS),
}
