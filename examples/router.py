"""A router that sends each request to the model whose quality, less its price, is highest."""

import numpy as np

import linucb

PRICES = {"small": 0.02, "medium": 0.12, "large": 0.35}  # in units of quality
SKILLS = {"small": (0.9, -0.8), "medium": (0.92, -0.45), "large": (0.95, -0.05)}  # unknown to it
REQUESTS = 10_000


def main() -> None:
    rng = np.random.default_rng(0)
    requests = np.c_[np.ones(REQUESTS), rng.random(REQUESTS)]  # an intercept, and the difficulty
    quality = {model: requests @ skill for model, skill in SKILLS.items()}

    # The router learns the quality alone, so a change of prices needs no new learning.
    router = linucb.DisjointLinUCB(2, list(PRICES), alpha=0.5, epsilon=0.05, seed=0)
    offset = {model: -price for model, price in PRICES.items()}
    log = []
    for i, request in enumerate(requests):
        if i == REQUESTS // 2:
            halfway = router.copy()
        model, chance = router.choose(request, offset=offset)
        is_good = rng.random() < quality[model][i]
        router.update(model, request, is_good)
        log.append((model, is_good, chance))

    net = {model: quality[model] - price for model, price in PRICES.items()}
    print("expected quality less price")
    for model in PRICES:
        print(f"{net[model].mean():.3f} always {model}")
    print(f"{np.mean([net[model][i] for i, (model, *_) in enumerate(log)]):.3f} the router")
    print(f"{np.max(list(net.values()), axis=0).mean():.3f} the best choice for each request")

    # The router as it was halfway is judged on the later rows, whose rewards get the new prices.
    prices = PRICES | {"large": 0.15}
    offset = {model: -price for model, price in prices.items()}
    models, good, chances = zip(*log[REQUESTS // 2 :], strict=True)
    rewards = np.subtract(good, [prices[model] for model in models])
    later = requests[REQUESTS // 2 :]
    result = linucb.evaluate(halfway, later, models, rewards, chances, offset=offset)
    low, high = result.interval
    print(f"with large at {prices['large']}, the log promises {low:.3f} to {high:.3f}")


if __name__ == "__main__":
    main()
