-- Small plots above a result: a line of bars for a long column, and shades for a matrix.
local M = {}

local BARS = { '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█' }
local SHADES = { '·', '░', '▒', '▓', '█' }
local MAX_WIDTH = 48
local MAX_HEIGHT = 6
local CLASS_GROUPS = { exact = 'LaneExact', replay = 'LaneReplay', approx = 'LaneApprox' }

local namespace = vim.api.nvim_create_namespace('lane.plots')

--- The numbers in nested lists. The server sends null for a part with nothing finite.
local function numbers_in(value, found)
  if type(value) == 'number' then
    table.insert(found, value)
  elseif type(value) == 'table' then
    for _, part in pairs(value) do
      numbers_in(part, found)
    end
  end
  return found
end

--- Cuts a list into at most `limit` runs of nearly one size, and gives the first and last index of each.
local function runs(length, limit)
  local count = math.min(length, limit)
  return vim.tbl_map(function(run)
    return { math.floor((run - 1) * length / count) + 1, math.floor(run * length / count) }
  end, vim.fn.range(1, count))
end

--- The heading of a plot, and then its lines. Each character stands for the mean of a block.
local function lines_of(plot)
  local grid, symbols = plot.cells or { plot.bands }, plot.cells and SHADES or BARS
  local all = numbers_in(grid, {})
  if #all == 0 then
    return {}
  end
  local least, greatest = math.min(unpack(all)), math.max(unpack(all))
  local function symbol(rows, columns)
    local values = {}
    for row = rows[1], rows[2] do
      for column = columns[1], columns[2] do
        numbers_in(grid[row][column], values)
      end
    end
    -- Halves are subtracted, since the whole range may overflow.
    local range, fraction = greatest / 2 - least / 2, 0
    for _, value in ipairs(values) do
      fraction = fraction + (range > 0 and (value / 2 - least / 2) / range or 0.5) / #values
    end
    return #values == 0 and ' ' or symbols[math.min(#symbols, math.floor(fraction * #symbols) + 1)]
  end
  local lines = { { { ('%s, from %.4g to %.4g'):format(plot.name, least, greatest), 'Comment' } } }
  for _, rows in ipairs(runs(#grid, MAX_HEIGHT)) do
    local line = vim.tbl_map(function(columns)
      return symbol(rows, columns)
    end, runs(#grid[1], MAX_WIDTH))
    table.insert(lines, { { table.concat(line), CLASS_GROUPS[plot.class] } })
  end
  return lines
end

--- The plots are virtual lines, so the buffer keeps the text of its file.
function M.draw(buffer, plots)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  local lines = vim.iter(plots and plots.shown or {}):map(lines_of):flatten():totable()
  if #lines == 0 then
    return
  end
  vim.api.nvim_buf_set_extmark(buffer, namespace, 0, 0, { virt_lines = lines, virt_lines_above = true })
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    vim.api.nvim_win_call(window, function()
      vim.fn.winrestview({ lnum = 1, topline = 1, topfill = #lines })
    end)
  end
end

return M
