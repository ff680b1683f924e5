from edgetask.cli import main

main(prog_name="edgetask")
