"""The structures that the template requires and the open set lacks."""

from slicer.i18n import tr as _

from ..scene.review import ReviewState
from ..template import Template
from . import controls


class TemplateSummary:
    """A message that is hidden while `template` is None."""

    def __init__(self) -> None:
        self.template: Template | None = None
        self._message = controls.MessageLabel()
        self.widget = self._message.widget

    def show_review(self, review: ReviewState | None) -> None:
        """Compare the template with the names that the set would have after Apply."""
        if not (review and self.template):
            self._message.show_message("")
            return
        matches = self.template.check_result(review.result, review.get_accepted_names())
        present_count = sum(match.status == "present" for match in matches)
        sentences = [_("Template: {count} of {total} present.").format(count=present_count, total=len(matches))]
        for status, title in {"missing": _("Missing"), "empty": _("Empty"), "conflict": _("In conflict")}.items():
            if names := [match.required_name for match in matches if match.status == status]:
                sentences.append(f"{title}: {', '.join(names)}.")
        tint = controls.INFO if present_count == len(matches) else controls.WARNING
        self._message.show_message(" ".join(sentences), tint)
