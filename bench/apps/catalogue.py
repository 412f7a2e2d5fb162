"""The errands on real apps."""

from bench.apps import shop, tracker, webmail, wiki

APP_ERRANDS = [
    *(shop.GuestCheckout, shop.FillBasket),
    *(tracker.Triage, tracker.CloseMany, tracker.Report),
    *(wiki.ChangeCell, wiki.NewPage),
    *(webmail.Reply, webmail.Tidy),
]
