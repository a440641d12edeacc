"""Messages to clean tracks: hulls told apart, wild fixes dropped, speeds checked. `open_tracks` is the way in."""
