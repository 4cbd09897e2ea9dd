from streamclf.cli.main import main

main()
