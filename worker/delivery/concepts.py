"""The coded concepts of a report. DICOM has none for TI-RADS, so those are private, and never change."""

from pydicom.sr.coding import Code

SCHEME = "99THYRAD"


def private_code(value: str, meaning: str | None = None) -> Code:
    """Return a code of thyrad's private coding scheme."""
    return Code(str(value), SCHEME, meaning or value.replace("_", " "))


REPORT_TITLE = Code("126000", "DCM", "Imaging Measurement Report")
PROCEDURE_REPORTED = Code("121058", "DCM", "Procedure reported")
THYROID_ULTRASOUND = Code("25010-0", "LN", "US Thyroid Report")
QUALITATIVE_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
IMAGING_MEASUREMENTS = Code("126010", "DCM", "Imaging Measurements")
DEVICE = Code("121007", "DCM", "Device")
PROCESSING_EQUIPMENT = Code("109102", "DCM", "Processing Equipment")
SOURCE_IMAGE = Code("121322", "DCM", "Source image for image processing operation")
COMMENT = Code("121106", "DCM", "Comment")
ASSESSMENT_CATEGORY = Code("111005", "DCM", "Assessment Category")
RECOMMENDED_FOLLOW_UP = Code("111053", "DCM", "Recommended Follow-up")
THYROID = Code("69748006", "SCT", "Thyroid")
SIDES = {
    "right": Code("29565003", "SCT", "Right lobe of thyroid gland"),
    "left": Code("79163004", "SCT", "Left lobe of thyroid gland"),
    "isthmus": Code("40867004", "SCT", "Isthmus of thyroid gland"),
}
THYROID_NODULE = Code("237495005", "SCT", "Thyroid Nodule")
LONG_AXIS = Code("103339001", "SCT", "Long axis")
DEPTH = Code("131197000", "SCT", "Depth")
AXES = {
    "length": Code("410668003", "SCT", "Length"),
    "width": Code("103355008", "SCT", "Width"),
    "depth": DEPTH,
    None: Code("121206", "DCM", "Distance"),
}
VOLUME = Code("118565006", "SCT", "Volume")
CERVICAL_LYMPH_NODE = Code("81105003", "SCT", "Cervical lymph node")
LATERALITIES = {"right": Code("24028007", "SCT", "Right"), "left": Code("7771000", "SCT", "Left")}
IMPRESSION = Code("121073", "DCM", "Impression")
FOLLOW_UP_DATE = Code("111054", "DCM", "Recommended Follow-up Date")
MILLILITRE = Code("ml", "UCUM", "ml")
NO_UNITS = Code("1", "UCUM", "no units")
MILLIMETRE = Code("mm", "UCUM", "mm")
PERCENT = Code("%", "UCUM", "Percent")

REVIEW = private_code("review", "Review state")
BUNDLE_STATUS = private_code("bundle_status", "Model status")
STATUS = private_code("status", "Study status")
SUMMARY = private_code("summary", "Summary")
REPORT_TEXT = private_code("report_text", "Report text")
REVISION = private_code("revision", "Revision")
# A concept of its own, so that a viewer which drops modifiers cannot show it as the size.
AT_LEAST = private_code("size_at_least", "Largest diameter, at least")
SYSTEM = private_code("system", "Grading system")
SOURCE = private_code("source", "Source of the grade")
RANGE_LOW = private_code("range_low", "Lowest category of the 90% range")
RANGE_HIGH = private_code("range_high", "Highest category of the 90% range")
ADVICE_REASON = private_code("advice_reason", "Reason for the advice")
ADVICE_BASIS = private_code("advice_basis", "What decided the advice")
LEVEL = private_code("level", "Third of the lobe")
VOLUME_FACTOR = private_code("volume_factor", "Factor of the volume formula")
NECK_LEVEL = private_code("neck_level", "Neck level")
ASSESSMENT = private_code("assessment", "Reader's assessment")
FEATURE = private_code("feature", "Feature")
PREVALENCE = private_code("prevalence", "Prevalence of malignancy assumed")
BIOPSY_PROBABILITY = private_code("p_biopsy", "Probability of a biopsy at this size")
ADVICE_DOUBT = private_code("advice_doubt", "Doubt of the advice")
OTHER_GRADE = private_code("other_grade", "Other grade")
NOT_ASSESSED = private_code("not_assessed", "Not assessed")
