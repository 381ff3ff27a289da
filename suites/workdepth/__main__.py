from workdepth.cli import main

main()
