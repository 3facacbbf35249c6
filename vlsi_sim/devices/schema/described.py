"""What `help()` shows of a component. It is worked out only when someone asks."""

import inspect
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from vlsi_sim.support.signatures import Signature

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)


class Described(ModelMetaclass):
    # Lists the fields with their meanings, and leaves out the machinery of pydantic.

    model_fields: Any

    @property
    def __doc__(self) -> str | None:
        own = vars(self).get("__doc__")
        if not own or not self.model_fields:
            return own
        lines = [inspect.cleandoc(own), "", "Parameters", "----------"]
        for name in self.model_fields:
            # A field that is declared again for a new default keeps its meaning.
            fields = (getattr(kind, "model_fields", {}).get(name) for kind in self.__mro__)
            meanings = [f"    {each.description}" for each in fields if each and each.description]
            lines += [name, *meanings[:1]]
        return "\n".join(lines)

    @__doc__.setter
    def __doc__(self, text: str | None) -> None:
        vars(type)["__doc__"].__set__(self, text)

    @property
    def __signature__(self) -> Signature:
        keyword, empty = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.empty
        parameters = [
            inspect.Parameter(
                name,
                keyword,
                annotation=field.annotation,
                default=empty if field.is_required() else field.get_default(),
            )
            for name, field in self.model_fields.items()
        ]
        return Signature(parameters)

    @__signature__.setter
    def __signature__(self, _: object) -> None:
        """Ignore pydantic's own signature, which spells out every validator."""

    def __dir__(self) -> list[str]:
        return [
            name for name in super().__dir__() if name[0] != "_" and not hasattr(BaseModel, name)
        ]
