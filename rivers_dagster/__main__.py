from rivers_dagster.cli.app import app

if __name__ == "__main__":
    app(prog_name="rivers-dagster")
