"""Work for the tests of worker processes, which import it by this name."""

import os
import time


def crash_once_or_always(job):
    name, marker = job
    print("noise on standard output")
    if name == "always" or (name == "once" and not marker.exists()):
        marker.touch()
        os._exit(9)
    if name == "hangs":
        time.sleep(600)
    if name == "raises":
        raise ValueError(name)
    return name
