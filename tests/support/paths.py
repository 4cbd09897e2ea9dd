"""Where things are. Benchmarks and their rivals use it too, so it imports nothing of ours."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
