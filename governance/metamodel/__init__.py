"""The short equation that stands for a model: its search, its explanations and its exports."""

from governance.meijer.catalogue import Space
from governance.metamodel.explanations import Taylor
from governance.metamodel.exports import GFactor, WrittenTerm
from governance.metamodel.fitting import fit_metamodel
from governance.metamodel.model import Metamodel

__all__ = ["GFactor", "Metamodel", "Space", "Taylor", "WrittenTerm", "fit_metamodel"]
