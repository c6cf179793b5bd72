from worldreel.benchmark.cli.app import program

if __name__ == "__main__":
    program()
