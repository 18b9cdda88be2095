from vxml_engine.workers.process import main

if __name__ == "__main__":
    main()
