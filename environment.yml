# From the top of a checkout: conda env create --file environment.yml
name: qreferee
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .
