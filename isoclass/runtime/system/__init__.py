"""All that differs between operating systems. No other module asks which one it runs on.

`posix` and `windows` define the same public names, and `posix` says what each of them means.
"""

import sys

if sys.platform == "win32":
    from isoclass.runtime.system.windows import *  # noqa: F403
else:
    from isoclass.runtime.system.posix import *  # noqa: F403
