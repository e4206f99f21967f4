from smartprop.cli.main import app

app(prog_name="smartprop")
