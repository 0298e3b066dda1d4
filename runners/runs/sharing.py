"""Finding out, from the clock, whether workers save time. No result depends on the answer."""

import math

_GAIN_NEEDED = 0.85
_PARTS_JUDGED = 2


class Sharing:
    """Whether one kind of call is done sooner on the workers than here. It starts on them."""

    def __init__(self, workers: int) -> None:
        self.pays, self._workers, self._losses, self._seconds = True, workers, 0, 0.0

    @property
    def was_tried(self) -> bool:
        return self._seconds > 0

    def begin(self, parts: int) -> None:
        """Note that a call is being shared, in so many parts."""
        self._parts, self._sending, self._busy = parts, math.inf, list[float]()

    def note_part(self, sending: float, busy: float) -> None:
        """Parts that take longer to send than to do can never gain, so it gives up within a call.

        Each worker's first part does not count, since it may include that worker's start.
        """
        self._sending = min(self._sending, sending)
        self._busy.append(busy)
        judged = self._busy[self._workers :]
        if len(judged) >= _PARTS_JUDGED and sum(judged) < self._sending * len(judged):
            self.pays, self._seconds = False, self._sending * self._parts

    def note_shared(self, seconds: float) -> None:
        """The first loss may be the workers' start. A part has a fixed cost, so a tie loses too."""
        if self.pays:
            self._losses = self._losses + 1 if seconds > _GAIN_NEEDED * sum(self._busy) else 0
            self.pays, self._seconds = self._losses < 2, seconds

    def note_alone(self, seconds: float) -> None:
        """Networks that get better often take longer, and then the workers get another try."""
        self.pays = seconds > 2 * self._seconds
