#!/usr/bin/env python3
"""Draws what `bench/run --json` prints: bench/chart.py <figures.json >docs/performance.svg"""

import json
import math
import sys
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

LEFT, TOP, ROW, PLOT = 130, 44, 26, 520
INK, GRID, MET, MISSED = "#24292f", "#d0d7de", "#0b5cad", "#8db8e3"
TITLE = "Records per CPU-second, as a multiple of Kafka Streams'. The black mark is the target."


def draw(races: dict[str, dict[str, float]]) -> Element:
    most = math.ceil(max(max(race["cpu_ratio"], race["cpu_target"]) for race in races.values()))
    bottom = TOP + ROW * len(races)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
    svg.set("viewBox", f"0 0 {LEFT + PLOT + 30} {bottom + 28}")
    svg.set("style", "font: 13px sans-serif")
    SubElement(svg, "title").text = TITLE

    def x_of(ratio: float) -> float:
        return LEFT + PLOT * ratio / most

    def box(x: float, y: float, width: float, height: float, fill: str) -> None:
        sizes = {"x": x, "y": y, "width": width, "height": height}
        SubElement(svg, "rect", {name: f"{size:.1f}" for name, size in sizes.items()}, fill=fill)

    def label(x: float, y: float, text: str, anchor: str, fill: str = INK) -> None:
        place = {"x": f"{x:.1f}", "y": f"{y:.1f}", "text-anchor": anchor}
        SubElement(svg, "text", place, fill=fill).text = text

    box(0, 0, LEFT + PLOT + 30, bottom + 28, "white")
    label(10, 24, TITLE, "start")
    for ratio in range(most + 1):
        box(x_of(ratio) - 0.5, TOP, 1, bottom - TOP, GRID)
        label(x_of(ratio), bottom + 18, str(ratio), "middle")
    for row, (name, race) in enumerate(races.items()):
        y = TOP + ROW * row
        met = race["cpu_ratio"] >= race["cpu_target"]
        label(LEFT - 8, y + 17, name, "end")
        box(LEFT, y + 4, x_of(race["cpu_ratio"]) - LEFT, ROW - 8, MET if met else MISSED)
        box(x_of(race["cpu_target"]) - 1.5, y + 1, 3, ROW - 2, INK)
        label(LEFT + 6, y + 17, f"{race['cpu_ratio']:.1f}", "start", "white" if met else INK)
    return svg


def main() -> None:
    races = {name: race for name, race in json.load(sys.stdin).items() if "cpu_ratio" in race}
    if not races:
        sys.exit("the input has no cpu_ratio: give it the output of bench/run --json")
    svg = draw(races)
    indent(svg)
    ElementTree(svg).write(sys.stdout, encoding="unicode")
    print()


if __name__ == "__main__":
    main()
