"""Reports on stored calls: each call is read (`dialogue`), summed up (`summary`), and laid out (`layout`)."""
