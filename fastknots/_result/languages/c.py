"""C functions."""

from __future__ import annotations

import re
from typing import Any

from ..._spline.graph import Graph
from .language import Language, branches


class C(Language):
    _WORDS = """
        auto break case char const continue default do double else enum extern float for goto if inline int long
        register restrict return short signed sizeof static struct switch typedef union unsigned void volatile while
        asm typeof typeof_unqual bool true false nullptr alignas alignof constexpr static_assert thread_local
        exp floor strcmp NULL linux unix math_errhandling NAN INFINITY MAXFLOAT
    """
    names = rf"(?!(?:{'|'.join(_WORDS.split())})$|M_|FP_|HUGE_|MATH_)[A-Za-z][A-Za-z_0-9]{{0,62}}"
    wanted, default_name, nothing = "a C identifier that isn't reserved", "x", "NAN"

    def text(self, graph: Graph) -> str:
        value = self.unless_missing(self._mean(self.linked(graph), graph.link.name), self.nothing)
        return f"#include <math.h>\n\ndouble fastknots_curve(double {self.name})\n{{\n  return {value};\n}}\n"

    @classmethod
    def model(cls, terms: list[str], link: str, columns: list[Language]) -> str:
        if len({column.name for column in columns}) < len(columns):
            raise ValueError("Two features would have the same name in C. Give others in names.")
        arguments = ", ".join(("const char *" if one.is_text else "double ") + one.name for one in columns)
        value = cls._mean("\n    + ".join(terms), link)
        includes = "#include <math.h>\n#include <string.h>\n"
        return f"{includes}\ndouble fastknots_model({arguments})\n{{\n  return {value};\n}}\n"

    @classmethod
    def feature_name(cls, label: str, place: int) -> str:
        return label if re.fullmatch(cls.names, label) else f"x{place}"

    def linked(self, graph: Graph) -> str:
        return branches(*self.pieces(graph, self.name), "({} ?\n    {} :\n    {})")

    def unless_missing(self, value: str, missing: str) -> str:
        return f"({'!' + self.name if self.is_text else f'{self.name} != {self.name}'} ? {missing} : {value})"

    def has_level(self, level: Any) -> str:
        """Text is UTF-8, with an octal escape for each byte that could end a string or begin a trigraph."""
        if not self.is_text:
            return f"{self.name} == {self.number(level)}"
        text = re.sub(rb'[^ -~]|["?\\]', lambda found: b"\\%03o" % found[0][0], str(level).encode(errors="replace"))
        return f'!strcmp({self.name}, "{text.decode()}")'

    def first_of(self, cases: list[tuple[str, str]], otherwise: str) -> str:
        return "(" + "".join(f"{test} ? {value} :\n    " for test, value in cases) + otherwise + ")"

    @staticmethod
    def _mean(eta: str, link: str) -> str:
        return {"identity": eta, "log": f"exp({eta})", "logit": f"1.0/(1.0+exp(-({eta})))"}[link]
