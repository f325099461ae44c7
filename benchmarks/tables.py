def markdown_table(rows: list[dict[str, str]]) -> str:
    columns = list({key: None for row in rows for key in row})
    lines = [columns, ["---"] * len(columns), *([row.get(key, "") for key in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
