from islands.cli.main import main

main()
