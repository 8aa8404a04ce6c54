from linucb._cli import main

raise SystemExit(main())
