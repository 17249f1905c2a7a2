"""A study's design in words, for whoever writes the study or reads its protocol."""

from protocol.study import StudyDefinition

_ARRANGEMENTS = {
    "within": "Each participant has all of them in each visit.",
    "between": "Each participant has one of them.",
    "across-visits": "Each participant has one of them in each visit.",
}
_ORDERS = {
    "balanced": "Each new participant gets the least used of these",
    "fixed": "Participants get, in turn",
}


def describe_design(study: StudyDefinition) -> list[str]:
    """A paragraph on the conditions, if there are any, and one on the course of each visit."""
    design, paragraphs = study.design, []
    if study.conditions:
        names = ", ".join(condition.name for condition in study.conditions)
        orders = "; ".join(" → ".join(order) for order in study.orders)
        drawn = design.order == "random"
        given = "Chance decides" if drawn else f"{_ORDERS[design.order]}: {orders}"
        paragraphs.append(f"Conditions: {names}. {_ARRANGEMENTS[design.conditions]} {given}.")
    visits: dict[str, list[str]] = {}
    for visit in range(1, design.visits + 1):
        visits.setdefault(_course(study, visit), []).append(str(visit))
    for course, numbers in visits.items():
        paragraphs.append(f"Visit{'s' * (len(numbers) > 1)} {', '.join(numbers)}: {course}")
    if design.visits > 1 and design.days_between_visits:
        paragraphs.append(f"Days from one visit to the next: {design.days_between_visits}.")
    return paragraphs


def _course(study: StudyDefinition, visit: int) -> str:
    phases = [p for p in study.schedule(visit=visit) if visit == 1 or p.kind != "consent"]
    numbered = study.design.conditions == "within"
    titles = (p.title + f" ({p.position})" * (numbered and p.per_condition) for p in phases)
    minutes = sum(phase.minutes or 0 for phase in phases)
    return f"{' → '.join(titles)}. The timed phases take {minutes:.4g} min."
