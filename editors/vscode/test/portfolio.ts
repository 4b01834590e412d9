// A program of 60 lines, with calls, an import, a loop and a demand that fails. The tests and a screenshot draw it.

import { readFileSync } from 'node:fs';

const PORTFOLIO = `// A portfolio's risk figures, from made-up returns.

package portfolio

import "stats.lane"

func returns(market Column, noise Column, beta Float) Column {
    return (beta * market + noise - 0.5) / 50
}

func drawdown(daily Column) Float {
    wealth := scan(daily)
    return max(wealth) - min(wealth)
}

// Newton's method, for the daily rate that gives this growth.
func rate(growth Float) Float {
    return iterate(
        times: 50,
        from: 1,
        with: (now, tick) => (now + growth / now) / 2,
        until: (now, tick) => abs(now * now - growth) < 1e-12,
    )
}

func main() Record[score Float, beta Float, worst Float, pace Float] {
    market := random(count: 5000, stream: 1) - 0.5
    stocks := returns(market, random(count: 5000, stream: 2), 1.2)
    bonds := returns(market, random(count: 5000, stream: 3), 0.3)
    gold := returns(market, random(count: 5000, stream: 4), -0.1)

    held := 0.6 * stocks + 0.3 * bonds
    daily := held + 0.1 * gold
    fees := 0.0001 * abs(daily)
    net := daily - fees

    average := mean(net)
    yearly := 252 * average
    beta := stats.covariance(net, market) / stats.variance(market)
    hedge := stats.correlation(stocks, gold)
    worst := drawdown(net)

    losses := net * (net < 0)
    downside := sum(losses * losses)
    semi := sqrt(downside / len(net))
    sortino := yearly / semi

    turnover := sum(abs(stocks - bonds))
    cost := 0.002 * turnover
    growth := 1 + max(market)
    pace := rate(growth)

    gaps := stats.centred(net)
    squares := gaps * gaps
    scaled := squares / semi
    replay risk := sum(scaled)

    score := sortino - risk - cost + hedge
    return {score, beta, worst, pace}
}
`;

export const PORTFOLIO_FILES = {
  'portfolio.lane': PORTFOLIO,
  'stats.lane': readFileSync('../../examples/stats.lane', 'utf8'),
};
