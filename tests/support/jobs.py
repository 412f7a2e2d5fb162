"""A stand-in for the model behind `extract`, which reads "Rent: 950" as a field and its value."""

import json
import re


def fields_asked(request):
    return json.loads(re.search(r"Fields: (.*)", request.user_text)[1])


def read_labelled(request):
    values = []
    for field in fields_asked(request):
        found = re.search(rf"(?i)\b{field}: ([^\n|]+)", request.user_text.partition("\n")[2])
        text = found and found[1].strip()
        value = float(text) if text and re.fullmatch(r"[\d.]+", text) else text
        values.append({"field": field, "quote": found[0] if found else "", "value": value})
    return {"values": values}


def extractions(model):
    return [request for request in model.requests if request.schema and request.schema["name"] == "extraction"]
