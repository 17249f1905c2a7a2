"""The games' engines, and the process in which a participant plays one."""
