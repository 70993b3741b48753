from qreferee.cli import main

main()
