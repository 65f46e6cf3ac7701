from nephoscope.cli.main import main

main()
