"""Words that the follow-up page and `thyrad follow-up` share."""

from sqlalchemy import RowMapping

from worker.store.states import ClosedBy, FollowUpState

_CLOSED = {
    ClosedBy.LATER_STUDY: "By the study of {later_study_date}",
    ClosedBy.CARRIED_FORWARD: "Advised again on {later_study_date}",
    ClosedBy.PATHOLOGY: "By a pathology result",
    ClosedBy.READER: "By {closed_reviewer}: {closed_reason}",
}


def follow_up_remark(entry: RowMapping) -> str:
    """Say what has happened since the report, for a row of `follow_ups`."""
    if entry["state"] == FollowUpState.CLOSED:
        return _CLOSED[entry["closed_by"]].format_map(entry)
    remarks = ["The biopsy was nondiagnostic"] if entry["nondiagnostic"] else []
    if entry["later_study_date"]:
        remarks.append(f"Scanned again on {entry['later_study_date']}")
    return ". ".join(remarks)
