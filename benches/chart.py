"""Draws a table of timings against the peers as an SVG chart."""

from __future__ import annotations

from html import escape

from report import TITLES, Table, duration, speedup

STYLE = """
text { font: 12px system-ui, sans-serif; fill: #57606a }
.page { fill: #ffffff } .rule { stroke: #e4e8ec } .peer { fill: #c3cbd4 } .ours { fill: #0f8b7d }
.title { font-size: 18px } .job { font-size: 14px }
.title, .job, .strong { font-weight: 600; fill: #1f2328 }
.ratio { font-size: 20px; font-weight: 700; fill: #0f8b7d } .behind { fill: #c2410c }
@media (prefers-color-scheme: dark) {
  text { fill: #9aa5b1 } .title, .job, .strong { fill: #e6edf3 }
  .page { fill: #0d1117 } .rule { stroke: #262c36 } .peer { fill: #48525e }
  .ours, .ratio { fill: #2dd4bf } .behind { fill: #fb923c }
}
"""


def label(x: float, y: float, text: str, style: str = "", anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" class="{style}" text-anchor="{anchor}">{escape(text)}</text>'


def chart(results: Table, subtitle: str) -> str:
    """A group of bars for each job, scaled to the slowest in that group."""
    width, margin, bars_left, longest_bar, pitch = 820, 24, 236, 380, 19
    shapes = [
        label(margin, 36, "Time to finish each job (shorter is better)", "title"),
        label(margin, 56, subtitle),
        label(width - margin, 56, "against the fastest peer", anchor="end"),
    ]
    top = 70
    for job, timings in results.items():
        height = pitch * len(timings) + 18
        middle = top + height / 2
        slowest = max(timing.seconds for timing in timings.values())
        shapes.append(f'<line x1="{margin}" x2="{width - margin}" y1="{top}" y2="{top}" class="rule"/>')
        shapes.append(label(margin, middle + 5, job.replace("_", " "), "job"))
        for index, (name, timing) in enumerate(timings.items()):
            y, length = top + 12 + pitch * index, max(2, longest_bar * timing.seconds / slowest)
            bar, text = ("peer", "") if name in TITLES else ("ours", "strong")
            shapes += [
                label(bars_left - 10, y + 11, TITLES.get(name, name), text, "end"),
                f'<rect x="{bars_left}" y="{y}" width="{length:.1f}" height="13" rx="3" class="{bar}"/>',
                label(bars_left + length + 8, y + 11, duration(timing.seconds), text),
            ]
        if times := speedup(timings):
            style = "ratio" if times >= 1 else "ratio behind"
            shapes.append(
                label(width - margin, middle + 7, f"{times:.1f}\N{MULTIPLICATION SIGN}", style, "end")
            )
        top += height
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" viewBox="0 0 {width} {top + 10}">',
        f"<title>Benchmark times. {escape(subtitle)}</title><style>{STYLE}</style>",
        '<rect width="100%" height="100%" rx="8" class="page"/>',
        *shapes,
        "</svg>\n",
    ])  # fmt: skip
