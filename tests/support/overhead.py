"""Programs that are costly to sample, for the tests and benchmarks of the budget."""

from support import pythons, workloads
from support.recording import checked_profile, through


def storms():
    return workloads.build("storms.c", "-O2", "-pthread")


def python_at(turns, *depths):
    return [pythons.find(pythons.DEBIAN).program, "-IS", workloads.SOURCES / "python_depths.py",
            turns, *depths]


def deep_share(profile):
    """Of the work that python_at() does deep and shallow."""
    deep, shallow = (profile.weight(through(name)) for name in ("deep", "shallow"))
    return deep / (deep + shallow)


def record_in(guest, *arguments, before=":", after=":"):
    """Returns the profile, with the finished shell as its `run`."""
    path = guest.new_folder() / "out.pb.gz"
    words = " ".join(f"'{word}'" for word in arguments)
    run = guest.run(f"{before}\n{guest.binary} record -o {path} {words}\n"
                    f"status=$?\n{after}\nexit $status", status=0)
    profile = checked_profile(path)
    profile.run, profile.path = run, path
    return profile
