# Holds files of `prose cli report --format atif` to Harbor's own models. CI does not run it.
# Usage, with Python 3.12 and `pip install harbor`: python validate-atif.py FILE...
import sys

from harbor.models.trajectories import Trajectory

for path in sys.argv[1:]:
    with open(path, "rb") as file:
        trajectory = Trajectory.model_validate_json(file.read())
    print(path, len(trajectory.steps), "steps,", len(trajectory.subagent_trajectories or []), "subagents")
