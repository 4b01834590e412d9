---@type vim.lsp.Config
return {
  cmd = { 'lane', 'lsp' },
  filetypes = { 'lane' },
  handlers = {
    ['window/showDocument'] = function(_, params)
      require('lane.generated').show(params.uri)
      return { success = true }
    end,
  },
  -- Imports are relative to their file, so there is no project root. One server sees every open buffer.
  reuse_client = function(client, config)
    return client.name == config.name
  end,
}
