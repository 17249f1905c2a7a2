import shutil
import subprocess
import sys

import gym_super_mario_bros

_PLAY = """
import sys
sys.path.insert(0, sys.argv[1])
from acquisition.game.console import make_stage
assert make_stage("1-1")._rom_path.startswith(sys.argv[1])
"""


def test_the_game_loads_from_an_installation_under_any_user_name(tmp_path):
    installed = tmp_path / "Jørgen 参加者"
    shutil.copytree(*gym_super_mario_bros.__path__, installed / "gym_super_mario_bros")
    subprocess.run([sys.executable, "-c", _PLAY, installed], check=True)
