-- `:LaneBlame`: a diagnostic's chain as a location list.
local server = require('lane.server')
local M = {}

--- The diagnostic itself and then each link of its chain, as location list items. Empty if it has no chain.
local function steps_of(diagnostic, encoding)
  local chain = vim.tbl_get(diagnostic, 'user_data', 'lsp', 'relatedInformation')
  -- A hint marks an origin, and so is a step of another diagnostic's chain.
  if diagnostic.source ~= 'lane' or not chain or diagnostic.severity == vim.diagnostic.severity.HINT then
    return {}
  end
  local steps = vim.diagnostic.toqflist({ diagnostic })
  steps[1].text = diagnostic.message:match('[^\n]*')
  for _, link in ipairs(chain) do
    -- One at a time, since it sorts what it is given.
    local step = vim.lsp.util.locations_to_items({ link.location }, encoding)[1]
    step.bufnr, step.filename, step.text = vim.uri_to_bufnr(link.location.uri), nil, link.message
    table.insert(steps, step)
  end
  return steps
end

--- How well the cursor singles out a step: 0 off its line, 1 on it, and 2 inside the step.
local function closeness(step)
  local line, column = vim.fn.line('.'), vim.fn.col('.')
  if step.bufnr ~= vim.api.nvim_get_current_buf() or step.lnum ~= line then
    return 0
  end
  return (step.col <= column and (step.end_lnum > line or column < step.end_col)) and 2 or 1
end

--- The chain of a diagnostic on the cursor's line, or else one that passes through it, and the step there.
local function chain_at_cursor(encoding)
  local best, best_index, best_score = nil, nil, 0
  -- Of every buffer, since a chain may lead here from a file that imports this one.
  for _, diagnostic in ipairs(vim.diagnostic.get()) do
    local steps = steps_of(diagnostic, encoding)
    for index, step in ipairs(steps) do
      local score = closeness(step) * (index == 1 and 3 or 1)
      if score > best_score then
        best, best_index, best_score = steps, index, score
      end
    end
  end
  return best, best_index
end

function M.list()
  local client = server.client()
  if not client then
    return
  end
  local steps, index = chain_at_cursor(client.offset_encoding)
  if not steps then
    return server.complain('no chain of blame passes through this line.')
  end
  local source = vim.api.nvim_get_current_win()
  vim.fn.setloclist(source, {}, ' ', { title = 'Blame', items = steps, idx = index })
  vim.cmd.lopen({ count = math.min(#steps, 10) })
  vim.api.nvim_set_current_win(source)
end

return M
