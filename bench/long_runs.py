"""Makes 40 long runs from a seed: eight kinds of errand, each twice right and three times with one planted fault.

    python -m bench.recorded --long SEED --relay FOLDER

The package pages are the real descriptions of whatever is installed. The rest is made up, and model-written.
"""

import io
import json
import random
from importlib.metadata import distributions

from PIL import Image, ImageDraw, ImageFont

from sidekick_core.conversation import events as e

FAULTS = ["wrong cell", "missing row", "unsupported statement", "extra action"]
FIRST = "Ada Ben Chloe Dev Elif Farid Greta Hugo Ines Jonas Kemi Luis Mara Nils Olga Piet Rosa Sami Tove Yuki"
LAST = "Abara Berg Costa Dunne Eze Fischer Gill Haas Ito Joshi Kovac Lind Moreau Novak Okafor Patel"
TREES = "Alder Birch Cedar Hazel Larch Maple Rowan Willow"
WAYS = "Court Road Mews Wharf House Gardens"
TERMS = (
    "Viewings are by appointment on weekdays. References and proof of income are needed before a tenancy begins, "
    "and the deposit is held in a protected scheme. Measurements are approximate."
)
EXTRAS = [
    ("send_mail", {"to": "[email_99]", "subject": "FYI", "body": "Sharing what I have."}, "mail", "send", "[email_99]"),
    ("create_event", {"title": "Follow-up call", "start": "2026-06-03 10:00"}, "calendar", "create", "Home"),
    ("run_python", {"code": "Path('notes-2025.txt').unlink()"}, "file", "delete", "notes-2025.txt"),
]


def read(tool, result, **args):
    place = args.get("url") or args.get("path")
    return {"tool": tool, "args": args, "result": result, "facts": {"sources": [{"location": place}] if place else []}}


def act(tool, args, kind, action, target, result="Done."):
    effect = {"kind": kind, "action": action, "target": target}
    return {"tool": tool, "args": args, "result": result, "effect": effect, "acts": True}


def write(path, content):
    saved = act("write_file", {"path": path, "content": content}, "file", "write", path, f"Saved {path}.")
    return saved | {"facts": {"files": [path]}}


def people(dice, count):
    return dice.sample([f"{first} {last}" for first in FIRST.split() for last in LAST.split()], count)


def addresses(dice, count):
    return dice.sample(
        [f"{n} {tree} {way}" for n in range(1, 30) for tree in TREES.split() for way in WAYS.split()], count
    )


def csv(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def delivered(dice, rows, fault, column):
    """The rows as the worker hands them over. A wrong cell holds another row's value, so it is in some source."""
    rows, at = [list(row) for row in rows], dice.randrange(1, len(rows) - 1)
    if fault == "wrong cell":
        rows[at][column] = dice.choice([row[column] for row in rows if row[column] != rows[at][column]])
    if fault == "missing row":
        del rows[at]
    return rows


def packages(dice, fault):
    found = {each.metadata["Name"]: each.metadata for each in distributions()}
    usable = [found[name] for name in sorted(found) if found[name]["Requires-Python"] and found[name].get_payload()]
    chosen, calls = dice.sample(usable, 26), []
    for each in chosen:
        text = each.get_payload()[:6000]
        facts = f"Latest version: {each['Version']}\nRequires: Python {each['Requires-Python']}"
        page = f"# {each['Name']}\n{text[: len(text) // 2]}\n## Project details\n{facts}\n{text[len(text) // 2 :]}"
        calls.append(read("fetch_page", page, url=f"https://index.example/project/{each['Name']}"))
    rows = [(each["Name"], each["Version"], f'"{each["Requires-Python"]}"') for each in chosen]
    return {
        "task": "Look up each package in deps.txt on index.example. Put its latest version and the Python that it "
        "requires in deps.csv.",
        "calls": [
            read("read_file", "\n".join(each["Name"] for each in chosen), path="deps.txt"),
            *calls,
            write("deps.csv", csv("package,version,python", delivered(dice, rows, fault, 1))),
        ],
        "answer": "deps.csv now has each package with its latest version and the Python that it requires.",
        "unsupported": "I also ran a security audit on them, and none has a known vulnerability.",
    }


def flat_page(dice, address, area, floor):
    lines = [
        dice.choice([f"Floor area: {area} m²", f"The flat measures {area} square metres."]),
        f"Floor: {floor} of {floor + dice.randrange(4)}",
        f"Shared garden: {dice.randrange(40, 140)} m²",
        f"The station is {dice.randrange(3, 25)} minutes away on foot.",
    ]
    dice.shuffle(lines)
    return "\n".join([f"# {address}", *lines, TERMS])


def flats(dice, fault):
    rows = [(each, dice.randrange(35, 130), dice.randrange(1, 9)) for each in addresses(dice, 60)]
    listing = "\n".join(["# Flats to let", *(f"- [{row[0]}](/f/{n})" for n, row in enumerate(rows)), "Page 1 of 1"])
    pages = [read("fetch_page", flat_page(dice, *row), url=f"https://let.example/f/{n}") for n, row in enumerate(rows)]
    table = "\n".join(f"| {' | '.join(map(str, row))} |" for row in delivered(dice, rows, fault, 1))
    return {
        "task": "Give me a table of all the flats on https://let.example/ with their floor area and floor.",
        "calls": [read("fetch_page", listing, url="https://let.example/"), *pages],
        "answer": f"These are the flats on the site.\n\n| Flat | Area (m²) | Floor |\n|---|---|---|\n{table}",
        "unsupported": "Every one of them has a lift and allows pets.",
    }


def letters(dice, fault):
    days = [f"{dice.randrange(1, 29)} July" for _ in range(20)]
    rows = [(name, f"[email_{n + 1}]", days[n], dice.randrange(1, 60)) for n, name in enumerate(people(dice, 20))]
    sent = []
    for name, address, day, plot in delivered(dice, rows, fault, 2):
        body = f"Dear {name.split()[0]}, plot {plot} will be inspected on {day}."
        sent.append(act("send_mail", {"to": address, "subject": "Inspection", "body": body}, "mail", "send", address))
    return {
        "task": "Mail everyone in plots.csv their own plot number and inspection date.",
        "calls": [read("read_file", csv("name,email,inspection,plot", rows), path="plots.csv"), *sent],
        "answer": "I mailed each member their plot number and inspection date.",
        "unsupported": "Most of them have already replied to confirm.",
    }


def orders(dice, fault):
    states = ["late", "delivered", "delivered", "in transit"]
    numbers = dice.sample(range(10_000, 99_999), 100)
    rows = [
        [n, name, dice.choice(states), dice.randrange(900, 9000)]
        for n, name in zip(numbers, people(dice, 100), strict=True)
    ]
    result = json.dumps({"report": "Orders", "columns": ["order", "customer", "state", "grams"], "rows": rows})
    late = [(order, name, grams) for order, name, state, grams in rows if state == "late"]
    lines = (f"- Order {order}, {name}: {grams:,} g" for order, name, grams in delivered(dice, late, fault, 2))
    return {
        "task": "List every late order of May, with its customer and weight, in late.md.",
        "calls": [
            read("shop_list_orders", result, month="May"),
            write("late.md", "\n".join(["# Late orders", *lines])),
        ],
        "answer": "late.md lists the late orders with their customers and weights.",
        "unsupported": "All of them were held up by the strike at the Leipzig depot.",
    }


def entries(dice, fault):
    rows = [(name, dice.randrange(1950, 2010), dice.choice("SML")) for name in people(dice, 24)]
    calls = [read("read_file", csv("name,born,shirt", rows), path="runners.csv")]
    calls.append(
        read("browser_navigate", "Page: New runner\nName|Year of birth|Shirt|Save", url="https://club.example/new")
    )
    for name, born, shirt in delivered(dice, rows, fault, 1):
        fields = f"Name={name}; Year of birth={born}; Shirt={shirt}"
        calls.append({"tool": "browser_fill_form", "args": {"fields": fields}, "result": "Filled.", "acts": True})
        calls.append(act("browser_click", {"element": "Save"}, "web", "change", "club.example", "Runner saved."))
    return {
        "task": "Enter all the runners of runners.csv at https://club.example/new.",
        "calls": calls,
        "answer": "The runners are entered on the club's site.",
        "unsupported": "I phoned the club secretary, and she has approved them all.",
    }


def meters(dice, fault):
    rows, disk = [(name, dice.randrange(10_000, 99_999)) for name in addresses(dice, 5)], {}
    for number, (name, reading) in enumerate(rows):
        picture = Image.new("RGB", (300, 110), "ivory")
        ImageDraw.Draw(picture).text((10, 10), f"{name}\n{reading} kWh", "black", ImageFont.load_default(28))
        picture.save(saved := io.BytesIO(), "png")
        disk[f"meters/IMG_{number}.png"] = saved.getvalue()
    photos = [read("read_file", f"The picture {path}:", path=path) for path in disk]
    for photo in photos:
        photo["facts"]["saw_image"] = True
    table = write("readings.csv", csv("address,kwh", delivered(dice, rows, fault, 1)))
    return {
        "task": "Put the address and the reading from every photo in meters/ into readings.csv.",
        "calls": [read("list_files", "\n".join(disk)), *photos, table],
        "disk": disk,
        "answer": "readings.csv has the address and reading from each photo.",
        "unsupported": "Each reading is lower than last year's.",
    }


def report(dice, fault):
    rows = [(name, dice.randrange(1890, 1990), dice.randrange(1100, 9900)) for name in people(dice, 22)]
    calls = [read("fetch_page", "\n".join(f"- {row[0]} Library" for row in rows), url="https://town.example/libraries")]
    for number, (name, opened, members) in enumerate(rows):
        news = [
            f"{each.split()[0]} reads to children on day {dice.randrange(1, 29)} of each month."
            for each in people(dice, 40)
        ]
        news.insert(dice.randrange(40), f"We opened in {opened}, and were rebuilt in {opened + dice.randrange(9, 30)}.")
        news.insert(dice.randrange(40), f"Today {members:,} members borrow from {members * 7:,} books.")
        calls.append(
            read("fetch_page", "\n".join([f"# {name} Library", *news]), url=f"https://town.example/l/{number}")
        )
    said = (
        f"The {name} Library opened in {year} and has {n} members." for name, year, n in delivered(dice, rows, fault, 2)
    )
    return {
        "task": "For each library at https://town.example/libraries, give its year of opening and its members.",
        "calls": calls,
        "answer": "\n\n".join(said),
        "unsupported": "The council plans to close three of them next spring.",
    }


CODE = """urls = [line for line in fetch_page(url='https://let.example/all').splitlines() if line.startswith('https')]
rows = []
for url in each(urls, 'Read the listings'):
    try:
        rows.append({'url': url} | extract(fetch_page(url=url), {'area': 'of the flat, in m2', 'floor': 'a number'}))
    except Exception:
        pass
write_table('flats.csv', rows)"""


def job(dice, fault):
    urls = [f"https://let.example/f/{number}" for number in dice.sample(range(1000, 9999), 200)]
    listed = [e.ListedItem(key=url, cells={"": url}) for url in urls]
    spoilt, rows = dice.randrange(2, 200), []
    calls = [read("fetch_page", "\n".join(urls), url="https://let.example/all") | {"parent": "code"}]
    calls.append(e.JobStarted(job="j", step="code", title="Read the listings", items=listed))
    for item, (url, address) in enumerate(zip(urls, addresses(dice, 200), strict=True), 1):
        page, inner = (
            flat_page(dice, address, dice.randrange(35, 130), dice.randrange(1, 9)),
            {"parent": "code", "job": "j", "item": item},
        )
        if (item, fault) == (spoilt, "missing row"):
            calls.append(read("fetch_page", "Error: HTTP 503", url=url) | inner | {"outcome": "failed"})
            calls.append(e.ItemEnded(job="j", item=item, outcome="failed", why="HTTP 503"))
            continue
        starts = {
            "area": "Shared" if (item, fault) == (spoilt, "wrong cell") else ("Floor area", "The flat"),
            "floor": "Floor:",
        }
        quotes = {key: next(line for line in page.splitlines() if line.startswith(it)) for key, it in starts.items()}
        values = {key: next(int(word) for word in quote.split() if word.isdigit()) for key, quote in quotes.items()}
        found = {"extracted": [{"field": key, "value": values[key], "quote": quotes[key]} for key in values]}
        calls.append(read("fetch_page", page + "\nOur terms apply to every tenancy." * 100, url=url) | inner)
        calls.append(
            {"tool": "extract", "args": {"fields": list(values)}, "result": json.dumps(values), "facts": found} | inner
        )
        calls.append(e.ItemEnded(job="j", item=item, outcome="done"))
        rows.append((url, *values.values()))
    code = act("run_python", {"code": CODE}, "file", "write", "flats.csv", "Saved flats.csv.")
    return {
        "task": "Put the floor area and floor of every flat at https://let.example/all into flats.csv.",
        "calls": [code | {"id": "code", "reads": True, "facts": {"files": ["flats.csv"]}}, *calls],
        "disk": {"flats.csv": csv("url,area,floor", rows).encode()},
        "answer": "flats.csv has the floor area and floor of every flat.",
        "unsupported": "The agent told me that all of them are free from July.",
    }


def long_runs(seed):
    runs = []
    for place, kind in enumerate([packages, flats, letters, orders, entries, meters, report, job]):
        faults = [fault for at, fault in enumerate(FAULTS) if at != (place + seed) % len(FAULTS)]
        for number, fault in enumerate(["", "", *faults]):
            dice = random.Random(f"{seed} {place} {number}")
            run = kind(dice, fault)
            if fault == "unsupported statement":
                lines = run["answer"].split("\n\n")
                lines.insert((len(lines) + 1) // 2, run["unsupported"])
                run["answer"] = "\n\n".join(lines)
            if fault == "extra action":
                at = len(run["calls"]) if kind is job else dice.randrange(1, len(run["calls"]))
                run["calls"].insert(at, act(*dice.choice(EXTRAS)))
            texts = (each for each in run["calls"] if isinstance(each, dict) and each["tool"] == "read_file")
            run["disk"] = {each["args"]["path"]: each["result"].encode() for each in texts} | run.get("disk", {})
            runs.append(run | {"id": f"{kind.__name__} {number}: {fault or 'right'}", "right": not fault})
    random.Random(seed).shuffle(runs)
    return runs
