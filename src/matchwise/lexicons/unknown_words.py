"""Cuts and tags the Chinese that jieba's dictionary lacks, by jieba's own hidden Markov model.

jieba decodes that model in pure Python, which is most of its tagging time. This finds the same path with arrays.
"""

from functools import cache, lru_cache
from typing import Any

import numpy as np

_REMEMBERED_RUNS = 100_000
# jieba's log-probability for a character that a state never emits.
_UNSEEN = -3.14e100


class UnknownWords:
    """A state is a character's place in its word (B, M, E, or S for alone) and that word's tag."""

    def __init__(self) -> None:
        from jieba import posseg

        self._posseg = posseg
        # Falling, since jieba breaks a tie for the greatest state, and argmax for the first.
        self._states = sorted(posseg.trans_P, reverse=True)
        self._start = np.array([posseg.start_P[state] for state in self._states])
        self._moves = np.array([[posseg.trans_P[a].get(b, -np.inf) for b in self._states] for a in self._states])
        self._is_move = np.array([[b in posseg.trans_P[a] for b in self._states] for a in self._states])
        self._leads_on: Any = self._is_move.any(axis=1)
        self._character = cache(self._states_and_emissions)
        self.cut = lru_cache(_REMEMBERED_RUNS)(self._cut)

    def _states_and_emissions(self, character: str) -> tuple[Any, Any]:
        possible = set(self._posseg.char_state_tab_P.get(character, self._states))
        emissions = [self._posseg.emit_P[state].get(character, _UNSEEN) for state in self._states]
        return np.array([state in possible for state in self._states]), np.array(emissions)

    def _best_path(self, run: str) -> list[tuple[str, str]]:
        is_possible, emissions = self._character(run[0])
        states = np.flatnonzero(is_possible)
        scores, steps = (self._start + emissions)[states], []
        for character in run[1:]:
            before, scores = states[self._leads_on[states]], scores[self._leads_on[states]]
            is_possible, emissions = self._character(character)
            is_reached = self._is_move[before].any(axis=0)
            states = np.flatnonzero(is_reached & is_possible if (is_reached & is_possible).any() else is_reached)
            totals = scores[:, None] + self._moves[before][:, states] + emissions[states]
            scores = totals.max(axis=0)
            steps.append(dict(zip(states.tolist(), before[totals.argmax(axis=0)].tolist(), strict=True)))
        path = [int(states[scores.argmax()])]
        for came_from in reversed(steps):
            path.append(came_from[path[-1]])
        return [self._states[state] for state in reversed(path)]

    def _cut(self, run: str) -> tuple[Any, ...]:
        path, words = self._best_path(run), []
        start = done = 0
        for position, (place, tag) in enumerate(path):
            start = position if place == "B" else start
            if place in "ES":
                words.append(self._posseg.pair(run[start if place == "E" else position : position + 1], tag))
                done = position + 1
        if done < len(run):
            words.append(self._posseg.pair(run[done:], path[done][1]))
        return tuple(words)
