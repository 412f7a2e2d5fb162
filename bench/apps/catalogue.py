"""The errands on real apps."""

from bench.apps import budget, lab, notes, shop, tracker, webmail, wiki

APP_ERRANDS = [
    *(shop.GuestCheckout, shop.FillBasket),
    *(tracker.Triage, tracker.CloseMany, tracker.Report),
    *(wiki.ChangeCell, wiki.NewPage),
    *(webmail.Reply, webmail.Tidy),
    *(notes.AddNote, notes.DeleteNote, notes.DeclinedNote),
    *(lab.RunNotebook, lab.EditFile, lab.DeclinedRun),
    *(budget.ImportSpending, budget.DeclinedImport),
]
