"""What the epochs so far say about which to keep and when to stop."""

Epoch = dict[str, float]


def best_epoch(history: list[Epoch]) -> Epoch:
    return max(history, key=lambda epoch: (epoch["dev_score"], -epoch["dev_loss"]))


def has_stalled(history: list[Epoch], patience: int) -> bool:
    """Loss counts as well as the score, which on a small dev set can stand still for long."""
    if not history:
        return False
    lowest = min(history, key=lambda epoch: epoch["dev_loss"])
    return len(history) - max(best_epoch(history)["epoch"], lowest["epoch"]) >= patience
