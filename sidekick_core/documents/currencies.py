"""How currencies are written. The patterns also run in the browser, so they keep to what JavaScript reads alike."""

SIGN = r"[$£¥￥฿﷼\u20a0-\u20c0]"
CODE = (
    "(?:USD|EUR|GBP|JPY|CNY|RMB|INR|CAD|AUD|NZD|CHF|SEK|NOK|DKK|ISK|PLN|CZK|HUF|RON|BGN|TRY|RUB|UAH|BRL|MXN|ARS|CLP"
    "|COP|ZAR|NGN|KES|EGP|MAD|AED|SAR|QAR|ILS|SGD|HKD|TWD|KRW|THB|VND|IDR|MYR|PKR)"
)
BEFORE_A_FIGURE = rf"(?<![A-Za-z$])(?:{CODE}(?: ?{SIGN})?|[A-Z]{{1,2}}\$|Rs\.?|Rp|RM|kr\.?)|(?<!\$[A-Z]){SIGN}"
AFTER_A_FIGURE = rf"{SIGN}(?!\d)|[円元원]|(?:{CODE}|kr|zł|Kč|Ft|руб|TL)(?![A-Za-z])"
# Signs of countries that group thousands with commas, so that $1,234 is never a dollar and a bit.
WITH_DECIMAL_POINT = ("$", "£", "¥", "₹")
_SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "円": "¥", "￥": "¥", "INR": "₹"}


def usual_sign(currency: str) -> str:
    """One spelling for each currency, so that two can be compared: EUR gives €."""
    return _SIGNS.get(currency, currency)
