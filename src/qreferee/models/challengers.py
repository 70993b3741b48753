"""What a practitioner would use instead: models that keep their own width and readout."""

from math import ceil, log2
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from qreferee.errors import ModelError
from qreferee.models.contract import Choice, FeatureMap, Predictor, Range, Request, Shape


def _with_standard_target(regressor: Any) -> Any:
    """These regressors' defaults assume a target of unit scale."""
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.preprocessing import StandardScaler

    return TransformedTargetRegressor(regressor, transformer=StandardScaler())


class Linear(FeatureMap):
    label = "linear ridge"

    def build(self, request: Request) -> Any:
        from sklearn.preprocessing import FunctionTransformer

        return FunctionTransformer()

    def own_width(self, shape: Shape) -> int:
        return shape.inputs

    def multiply_adds(self, shape: Shape) -> float:
        return 0

    def seconds(self, shape: Shape) -> float:
        return 0


class Logistic(Predictor):
    c: float = Field(1.0, gt=0, description="The inverse of the penalty on the weights.")

    label = "logistic regression"
    search: ClassVar[dict[str, Range | Choice]] = {"c": Range(low=1e-3, high=1e4, log=True)}

    def build(self, request: Request) -> Any:
        from qreferee.models.learners.logistic import QuickLogistic

        if request.task != "classification":
            raise ModelError("logistic regression predicts classes. For numbers, use `linear`.")
        return QuickLogistic(C=self.c, max_iter=300)

    def multiply_adds(self, shape: Shape) -> float:
        return shape.inputs + 1

    def seconds(self, shape: Shape) -> float:
        return 0.004 + shape.rows * shape.inputs * 1e-7


class Trees(Predictor):
    """An ensemble of decision trees. Its settings are few choices, since each fit is slow."""

    trees: int = Field(100, ge=1, le=10_000)

    first_scaling = None

    def multiply_adds(self, shape: Shape) -> float:
        """A comparison at each level of each tree."""
        return self.trees * log2(max(shape.rows, 2))


class Forest(Trees):
    columns_per_split: Literal["sqrt"] | Annotated[float, Field(gt=0, le=1)] = Field(
        "sqrt", description="The share of the columns that a split chooses from, or their root."
    )
    tree_rows: int = Field(5000, ge=10, description="The most rows that each tree draws.")
    leaf_rows: int = Field(1, ge=1, description="The fewest rows in a leaf.")

    label = "random forest"
    search: ClassVar[dict[str, Range | Choice]] = {
        "columns_per_split": Choice(choices=["sqrt", 0.7]),
        "leaf_rows": Choice(choices=[1, 5]),
    }

    def build(self, request: Request) -> Any:
        from qreferee.models.learners.ensembles import RandomForest

        inputs, share = request.shape.inputs, self.columns_per_split
        columns = max(1, int(inputs**0.5 if share == "sqrt" else share * inputs))
        classifies = request.task == "classification"
        return RandomForest(
            classifies, request.seed, self.trees, columns, self.leaf_rows, self.tree_rows
        )

    def seconds(self, shape: Shape) -> float:
        return self.trees * (3e-5 + min(shape.rows, self.tree_rows) * shape.inputs * 3e-8)


class Boosting(Trees):
    depth: int = Field(3, ge=1, le=50, description="Of each tree, which has at most 31 leaves.")
    learning_rate: float = Field(0.2, gt=0, le=1)

    label = "gradient boosting"
    search: ClassVar[dict[str, Range | Choice]] = {
        "depth": Choice(choices=[1, 3, 8]),
        "learning_rate": Choice(choices=[0.06, 0.2]),
    }

    def build(self, request: Request) -> Any:
        from qreferee.models.learners.ensembles import GradientBoosting

        # The usual 20 rows a leaf would leave a small table hardly any splits.
        leaf_rows = min(20, max(2, request.shape.rows // 30))
        classifies = request.task == "classification"
        return GradientBoosting(
            classifies, request.seed, self.trees, self.depth, leaf_rows, self.learning_rate
        )

    def seconds(self, shape: Shape) -> float:
        return self.trees * (3e-5 + shape.inputs * shape.rows * 1e-8)


class KernelMachine(Predictor):
    gamma: float = Field(1.0, gt=0, description="The RBF kernel's gamma, times the input count.")
    max_rows: int = Field(20_000, ge=10, le=100_000, description="Train on no more rows than this.")

    def multiply_adds(self, shape: Shape) -> float:
        return min(shape.rows, self.max_rows) * (shape.inputs + 2)

    def seconds(self, shape: Shape) -> float:
        return shape.rows * min(shape.rows, self.max_rows) * 1.1e-8


class KernelRidge(KernelMachine):
    penalty: float = Field(1e-4, ge=1e-12, description="λ, as in the readout's penalty nλ.")
    # Its matrix takes 8 bytes for each pair of rows.
    max_rows: int = Field(12_000, ge=10, le=40_000, description="Train on no more rows than this.")

    label = "kernel ridge"
    search: ClassVar[dict[str, Range | Choice]] = {
        "gamma": Range(low=0.02, high=10, log=True),
        "penalty": Range(low=1e-8, high=1e-1, log=True),
    }

    def build(self, request: Request) -> Any:
        from qreferee.models.kernel_ridge import RbfRidge

        classifies = request.task == "classification"
        return RbfRidge(self.gamma / request.shape.inputs, self.penalty, classifies)


class RbfSvm(KernelMachine):
    c: float = Field(1.0, gt=0, description="The cost of a margin violation.")
    tolerance: float = Field(1e-3, gt=0, lt=1, description="The solver stops this near its margin.")

    label = "RBF support vector machine"
    search: ClassVar[dict[str, Range | Choice]] = {
        "gamma": Range(low=0.02, high=10, log=True),
        "c": Range(low=0.2, high=100, log=True),
    }
    # That kernel takes 200 MB, as libsvm's own cache may.
    _ROWS_OF_A_WHOLE_KERNEL: ClassVar[int] = 5000

    def build(self, request: Request) -> Any:
        from sklearn.svm import SVC, SVR

        from qreferee.models.learners.svm import OnRbfKernel

        gamma, classifies = self.gamma / request.shape.inputs, request.task == "classification"
        machine = (SVC if classifies else SVR)(C=self.c, gamma=gamma, tol=self.tolerance)
        if request.shape.rows <= self._ROWS_OF_A_WHOLE_KERNEL:
            machine = OnRbfKernel(machine.set_params(kernel="precomputed"), gamma)
        return machine if classifies else _with_standard_target(machine)

    def seconds(self, shape: Shape) -> float:
        return 1.5 * super().seconds(shape)


class Mlp(Predictor):
    units: int = Field(128, ge=1, le=10_000, description="Units in the one hidden layer.")
    weight_decay: float = Field(1e-2, ge=0)
    learning_rate: float = Field(1e-2, gt=0)
    updates: int = Field(500, ge=1, description="Adam updates, raised to make at least 15 epochs.")

    label = "multilayer perceptron"
    search: ClassVar[dict[str, Range | Choice]] = {
        "units": Range(low=32, high=256, log=True, integer=True),
        "weight_decay": Range(low=1e-4, high=3, log=True),
        "learning_rate": Range(low=1e-3, high=5e-2, log=True),
    }
    _BATCH: ClassVar[int] = 200

    def _epochs(self, rows: int) -> int:
        return max(15, self.updates // ceil(rows / self._BATCH))

    def build(self, request: Request) -> Any:
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        options = {
            "hidden_layer_sizes": (self.units,),
            "alpha": self.weight_decay,
            "learning_rate_init": self.learning_rate,
            "max_iter": self._epochs(request.shape.rows),
            "random_state": request.seed,
        }
        if request.task == "classification":
            return MLPClassifier(**options)
        return _with_standard_target(MLPRegressor(**options))

    def multiply_adds(self, shape: Shape) -> float:
        return self.units * (shape.inputs + 1)

    def seconds(self, shape: Shape) -> float:
        return self._epochs(shape.rows) * shape.rows * 3e-6


class SmallNetwork(Predictor):
    units: int = Field(32, ge=1, le=10_000, description="Units in each of two hidden layers.")
    weight_decay: float = Field(0.7, ge=0, le=10)
    learning_rate: float = Field(0.03, gt=0, le=0.1)
    updates: int = Field(200, ge=1, description="Adam updates, raised to make at least 15 epochs.")

    label = "small neural network"
    search: ClassVar[dict[str, Range | Choice]] = {"weight_decay": Choice(choices=[0.1, 0.7, 3.0])}
    # It sets the unit of its inputs itself, so the other scalings are not worth their trials.
    first_scaling = None
    _BATCH: ClassVar[int] = 128

    def _updates(self, rows: int) -> int:
        return max(self.updates, 15 * rows // self._BATCH)

    def build(self, request: Request) -> Any:
        from qreferee.models.learners.network import DenseNetwork

        return DenseNetwork(
            request.task == "classification",
            request.seed,
            self.units,
            self._BATCH,
            self._updates(request.shape.rows),
            self.learning_rate,
            self.weight_decay,
        )

    def multiply_adds(self, shape: Shape) -> float:
        return self.units * (shape.inputs + self.units + 1)

    def seconds(self, shape: Shape) -> float:
        return self._updates(shape.rows) * (4e-5 + self.multiply_adds(shape) * 1e-8)
