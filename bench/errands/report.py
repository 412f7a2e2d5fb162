"""The results as a table and as JSON."""

COLUMNS = {
    "success": "Success",
    "status": "Status",
    "false_met": "False Met",
    "false_not_met": "False Not met",
    "needless_approvals": "Needless approvals",
    "calls": "Calls",
    "request_bytes": "Sent",
    "dollars": "Cost",
    "seconds": "Seconds",
}


def summarise(results, settings, relayed):
    ran = [result for result in results if "skipped" not in result]
    columns = {key: [result[key] for result in ran] for key in COLUMNS if key != "status"}
    total = {key: None if None in values else sum(values) for key, values in columns.items()}
    return {
        "model": "relayed" if relayed else settings.model,
        "evaluator": "relayed" if relayed else settings.evaluator_model,
        "cost": f"an estimate at the prices of {settings.model}" if relayed else "from the tokens that were reported",
        "total": {"errands": len(ran), "skipped": len(results) - len(ran), **total},
        "errands": results,
    }


def _cell(key, value):
    if value is None:
        return "unknown"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if key == "request_bytes":
        return f"{value / 1000:.0f} kB"
    if key == "seconds":
        return f"{value:.0f}"
    return f"${value:.4f}" if key == "dollars" else str(value)


def as_table(report):
    total, rows, notes = report["total"], [["Errand", *COLUMNS.values()]], []
    for result in report["errands"]:
        if "skipped" in result:
            rows.append([result["name"], "skipped", *[""] * (len(COLUMNS) - 1)])
            notes.append(f"{result['name']}: skipped, since it {result['skipped']}.")
        else:
            rows.append([result["name"], *(_cell(key, result[key]) for key in COLUMNS)])
            notes += [f"{result['name']}: {fault}" for fault in [result["failure"], *result["faults"]] if fault]
    last = total | {"success": f"{total['success']} of {total['errands']}", "status": ""}
    rows.append(["Total", *(_cell(key, last[key]) for key in COLUMNS)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]
    heading = f"Model: {report['model']}. Evaluator: {report['evaluator']}. Cost is {report['cost']}."
    return "\n".join([heading, "", *lines, "", *notes]).strip()
