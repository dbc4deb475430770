"""A clock that can be put forward, and host names that need no DNS (see faults/surroundings.c)."""

from support.program import BUILD


class Surroundings:
    """Applies to the programs that `rekey` starts from now on. At first no name resolves."""

    def __init__(self, rekey):
        self.rekey = rekey
        rekey.env["LD_PRELOAD"] = str(BUILD / "tests/libfault_surroundings.so")
        rekey.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"

    def skip(self, seconds):
        with open(self.rekey.folder / "skipped", "ab") as skipped:
            skipped.write(bytes(seconds))

    def resolve(self, working):
        if working:
            self.rekey.write("resolving", "")
        else:
            (self.rekey.folder / "resolving").unlink(missing_ok=True)
