"""Stands in for a device: writes a table, and a file of sampled features for its rows.

Run it in the project folder, then `qreferee run elsewhere`.
"""

import pandas as pd
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from qreferee import IsingReservoir

wine = load_wine(as_frame=True).frame.rename_axis("id")
wine.to_csv("wine.csv")

# qreferee cannot audit this part. Here PCA sees the test rows' inputs, which no other arm does.
z = PCA(4).fit_transform(scale(wine.drop(columns="target")))
device = IsingReservoir(n_qubits=3, gain=0.3, shots=1000, random_state=0).fit(z)
features = pd.DataFrame(device.transform(z), wine.index, device.get_feature_names_out())
features.to_csv("measured.csv")
