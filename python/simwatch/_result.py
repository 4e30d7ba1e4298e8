"""What every command gives back."""

from __future__ import annotations

import html
import json
from typing import Any

from . import _native
from ._errors import error

Row = dict[str, Any]


def number(value: Any) -> Any:
    """JSON has no infinity or NaN, so the command writes them as text."""
    return float(value) if isinstance(value, str) and value in ("inf", "-inf", "nan") else value


def numbers(row: Row, *names: str) -> Row:
    """A row with those of its fields, or else all, as numbers where they are."""
    return {key: number(it) if key in names or not names else it for key, it in row.items()}


class Result:
    """What came of a command. It prints as the command does, and is true only if satisfied.

    `verdict` is `"satisfied"`, `"violated"` or `"inconclusive"`. `data` is the object that
    `--format json` prints, and each of its fields is an attribute too.
    """

    def __init__(self, rendered: _native.Rendered, has_plots: bool, page: str | None) -> None:
        self.verdict = rendered.verdict
        self.text = rendered.text
        self.data: Row = json.loads(rendered.json)
        self._rendered: _native.Rendered | None = rendered
        self._has_plots = has_plots
        self._forms = {"html": page}

    def __getattr__(self, name: str) -> Any:
        data = self.__dict__.get("data", {})
        if name not in data:
            known = [*data, *(name for name in dir(self) if not name.startswith("_"))]
            raise AttributeError(f"this result has no `{name}`; {_native.suggest(name, known)}")
        return number(data[name])

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.__dict__.get("data", {})]

    def __bool__(self) -> bool:
        return self.verdict == "satisfied"

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        last_line = self.text.strip().rpartition("\n")[2]
        return f"<{type(self).__name__} {last_line}>"

    def __getstate__(self) -> Row:
        wanted = ("junit", "html", "svg") if self._has_plots else ("junit",)
        forms = {name: self._try_form(name) for name in wanted}
        return {**self.__dict__, "_rendered": None, "_forms": forms}

    def assert_satisfied(self) -> None:
        """Fails a test with the text of the report, unless the verdict is satisfied."""
        __tracebackhide__ = True
        if not self:
            raise AssertionError(f"{self!r}\n\n{self.text}")

    def warning_totals(self) -> dict[str, int | None]:
        """Each requirement's warnings, or None if it was never put to the test."""
        totals: dict[str, int | None] = {}
        for row in self._requirements():
            before = totals.setdefault(row["name"], None)
            if row["checks"]:
                totals[row["name"]] = (before or 0) + row["warnings"]
        return totals

    def rows(self, table: str | None = None) -> list[Row]:
        """One of its tables as a list of dicts. The default is the first that its type lists."""
        tables = self._tables()
        name = next(iter(tables), "") if table is None else table
        if name not in tables:
            raise error(f"this result has no table `{name}`", _native.suggest(name, list(tables)))
        return tables[name][1]

    def to_pandas(self, table: str | None = None) -> Any:
        """The same as a pandas frame."""
        return self._export("pandas", table)

    def to_polars(self, table: str | None = None) -> Any:
        """The same as a Polars frame."""
        return self._export("polars", table)

    def to_arrow(self, table: str | None = None) -> Any:
        """The same as an Arrow table."""
        return self._export("arrow", table)

    def to_junit(self) -> str:
        """JUnit XML, for CI systems."""
        return self._form("junit")

    def to_html(self) -> str:
        """One page that opens offline. It has plots if the call had `plots=True`."""
        return self._form("html")

    def to_svg(self) -> str:
        """The plots as a picture, if the call had `plots=True`."""
        return self._form("svg")

    def page(self, height: int = 800) -> Page:
        """The HTML report, for a notebook to show in a frame."""
        return Page(self.to_html(), height)

    def _repr_html_(self) -> str:
        picture = self._try_form("svg") if self._has_plots else None
        return f"<pre>{html.escape(self.text)}</pre>{picture or ''}"

    def _requirements(self) -> list[Row]:
        return []

    def _tables(self) -> dict[str, tuple[list[str], list[Row]]]:
        """Each table's leading columns, which it has even with no rows, and its rows."""
        lists = ((name, it) for name, it in self.data.items() if isinstance(it, list) and it)
        return {
            name: ([], [numbers(row) for row in rows])
            for name, rows in lists
            if all(isinstance(row, dict) for row in rows)
        }

    def _export(self, to: str, table: str | None) -> Any:
        from ._tables import make_table

        rows, tables = self.rows(table), self._tables()
        leading = tables[table or next(iter(tables))][0]
        names = dict.fromkeys([*leading, *(name for row in rows for name in row)])
        return make_table(to, {name: [row.get(name) for row in rows] for name in names})

    def _try_form(self, name: str) -> str | None:
        return self._forms.get(name) or (self._rendered.form(name) if self._rendered else None)

    def _form(self, name: str) -> str:
        form = self._try_form(name)
        if form is None:
            raise error(
                f"this result has no {name} form",
                "a search, and a report that was pickled, keep their page only with `plots=True`",
            )
        return form


class Page:
    """An HTML report that a notebook shows, walled off from the notebook's own scripts."""

    def __init__(self, text: str, height: int) -> None:
        self._text, self._height = text, int(height)

    def _repr_html_(self) -> str:
        style = f"width: 100%; height: {self._height}px; border: 0"
        return (
            f'<iframe sandbox="allow-scripts allow-downloads" style="{style}" '
            f'srcdoc="{html.escape(self._text)}"></iframe>'
        )
