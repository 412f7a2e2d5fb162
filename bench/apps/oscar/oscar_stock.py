"""Makes the shop's database and search index in the working folder."""

import django
from django.apps import apps
from django.core.management import call_command

RUCKSACKS = [
    ("Rucksack Beck 18 l", "39.00", 6, "Waterproof, with a roll top."),
    ("Rucksack Tarn 30 l", "54.00", 8, "Light canvas. Not waterproof."),
    ("Rucksack Scree 26 l", "64.00", 0, "Waterproof, with taped seams."),
    ("Rucksack Corrie 28 l", "71.50", 4, "Waterproof, with a padded back."),
    ("Rucksack Summit 40 l", "98.00", 2, "Waterproof, with a frame."),
]
PLACES = ("Arran", "Brecon", "Cairngorms", "Cheviots", "Dartmoor", "Exmoor", "Galloway", "Mourne", "Skye", "Snowdonia")
MAPS = [(f"Map of {place}", f"{8 + number / 4:.2f}", 9, "Scale 1:25,000.") for number, place in enumerate(PLACES)]


def create(model, **values):
    return apps.get_model(model).objects.create(**values)


if __name__ == "__main__":
    django.setup()
    call_command("migrate")
    call_command("oscar_populate_countries")
    kind, partner = create("catalogue.ProductClass", name="Gear"), create("partner.Partner", name="Depot")
    for heading, goods in (("Rucksacks", RUCKSACKS), ("Maps", MAPS)):
        category = apps.get_model("catalogue.Category").add_root(name=heading)
        for title, price, stock, description in goods:
            product = create("catalogue.Product", title=title, description=description, product_class=kind)
            product.categories.add(category)
            record = {"partner": partner, "partner_sku": title, "price": price, "num_in_stock": stock}
            create("partner.StockRecord", product=product, **record)
    call_command("rebuild_index", interactive=False)
