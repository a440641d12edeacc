"""Jobs that span folders: `training.train` trains all that a chart needs, and `demo.demo` runs the main job."""
